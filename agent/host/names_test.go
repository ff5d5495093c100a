package host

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
		names := NewNames()
		names.lookup = func(string) (*user.User, error) {
			if u := <-answers; u != nil {
				return u, nil
			}
			return nil, errors.New("server down")
		}

		began := time.Now()
		assert.Empty(t, names.Of(5000))
		assert.Empty(t, names.Of(5000))
		assert.Equal(t, answerDeadline, time.Since(began), "only the first call waits")

		answers <- &user.User{Username: "ada"}
		synctest.Wait()
		assert.Equal(t, "ada", names.Of(5000))

		close(answers)
		<-time.After(2 * answerLifetime)
		assert.Equal(t, "ada", names.Of(5000))
	})
}
