package api_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestAnAdminKeepsATeamsChannelAndSeesItsSecretOnce(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	const request = `{"name": "ops", "team": "vision", "kind": "webhook", "address": %q}`
	p.member("vision").post("/channels", request, receiver.URL).problem(http.StatusForbidden, "forbidden")
	p.admin.post("/channels", request, "nowhere").blames("address")

	made := decode[wire.Channel](p.admin.post("/channels", request, receiver.URL+"/s3cr3t"), http.StatusCreated)
	p.admin.send(http.MethodPatch, "/channels/"+made.ID, `{"topics": ["budget"]}`).is(http.StatusOK, "{}")
	p.admin.post("/channels/"+made.ID+"/test", "").is(http.StatusOK, "{}")
	renewed := decode[wire.Channel](p.admin.post("/channels/"+made.ID+"/secret", ""), http.StatusOK)

	assert.NotEqual(t, made.Secret, renewed.Secret)
	listed := p.admin.get("/channels?shared=true")
	assert.NotRegexp(t, "s3cr3t|whsec_", listed.body)
	channels := decode[wire.List[wire.Channel]](listed, http.StatusOK).Items
	require.Len(t, channels, 1)
	assert.Equal(t, []string{"budget"}, channels[0].Topics)
	assert.NotNil(t, channels[0].TriedAt)
	p.admin.send(http.MethodPut, "/webhook-hosts", `{"hosts": ["B.example", "a.example"]}`).is(http.StatusOK, `{"hosts": ["a.example", "b.example"]}`)
	p.admin.send(http.MethodPut, "/webhook-hosts", `{"hosts": ["*"]}`).blames("hosts")
}
