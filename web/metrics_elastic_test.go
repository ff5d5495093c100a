package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
)

func TestMetricsSayWhatAnElasticPoolWantsAndWhichNodesMayGo(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 2)
	s.Node("n2", 2)
	s.Apply(`pools: [{name: h100, elastic: {min_nodes: 1, max_nodes: 2}}]`)
	s.Pass(time.Hour)
	require.NoError(t, s.Elastic.Review(t.Context(), s.Admin))

	request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+sitetest.BootstrapToken)
	NewMetrics(s.All, "test", slog.Default()).serve(answer, request)
	assert.Contains(t, answer.Body.String(), `berth_elastic_nodes_wanted{pool="h100"} 1`)
	assert.Contains(t, answer.Body.String(), `berth_elastic_nodes_serving{pool="h100"} 1`)
	assert.Contains(t, answer.Body.String(), `berth_elastic_node_removable{node="n2",pool="h100"} 1`)
}
