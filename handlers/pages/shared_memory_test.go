package pages_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMemoryThatIsTheHostsIsLabelledShared(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	rita := p.as("rita")
	assert.NotContains(t, rita.get("/fleet/n1").Text, "GiB shared")

	node.GPUs[0].SharedMemory, node.GPUs[0].MemoryUsedMiB = true, new(int64(700))
	p.Pass(time.Minute)

	assert.Contains(t, rita.get("/fleet/n1").Text, "GiB shared")
}
