package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestPagesOfGPUsMayCutThroughANode(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n2", 3)
	p.Node("N1", 4)
	whole := all[wire.GPU](p.admin, "/gpus?limit=100")
	require.Len(t, whole, 7)
	assert.Equal(t, "N1", whole[0].Node)
	assert.Equal(t, whole, all[wire.GPU](p.admin, "/gpus?limit=3"))
	assert.Equal(t, whole[4:], all[wire.GPU](p.admin, "/gpus?limit=2&node=N2"))
}
