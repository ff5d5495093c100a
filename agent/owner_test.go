package agent

import (
	"errors"
	"os/user"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestADirectoryServerThatIsAwayNeitherStallsSamplingNorErasesAName(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		answers := make(chan *user.User)
		owners := NewOwners()
		owners.lookup = func(string) (*user.User, error) {
			if u := <-answers; u != nil {
				return u, nil
			}
			return nil, errors.New("server down")
		}

		began := time.Now()
		assert.Empty(t, owners.name(5000))
		assert.Empty(t, owners.name(5000))
		assert.Equal(t, nameDeadline, time.Since(began), "only the first call waits")

		answers <- &user.User{Username: "ada"}
		synctest.Wait()
		assert.Equal(t, "ada", owners.name(5000))

		close(answers)
		<-time.After(2 * nameLifetime)
		assert.Equal(t, "ada", owners.name(5000))
	})
}
