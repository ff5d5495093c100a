package browser_test

import (
	"fmt"
	"html"
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/browser"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		handler(w, r)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func TestAFormIsFilledAndSent(t *testing.T) {
	t.Parallel()
	var reloads atomic.Int32
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/sent":
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprintf(w, "<h1>%s</h1>", html.EscapeString(r.FormValue("name")+" on "+r.FormValue("pool")+", "+r.FormValue("early")))
		case "/count":
			fmt.Fprintf(w, "Load %d.", reloads.Add(1))
		default:
			fmt.Fprint(w, `<form method="post" action="/sent">
				<label>Name <input name="name" value="old"></label>
				<select name="pool"><option value="a">A100<option value="h">H100</select>
				<label><input type="checkbox" name="early"> Early</label>
				<a href="/">Book again</a> <p style="height: 2000px"></p> <button>Book</button></form>`)
		}
	})
	page := browser.Open(t)

	require.Equal(t, http.StatusOK, page.Go(site))
	page.Fill("label=Name", `"Zoë's" run`)
	page.Fill("[name=pool]", "H100")
	page.Click("label=Early")
	assert.Equal(t, "h", page.Value("[name=pool]"))
	assert.Equal(t, http.StatusUnprocessableEntity, page.Follow("text=Book"))
	assert.Equal(t, `"Zoë's" run on h, on`, page.Text("h1"))
	assert.Equal(t, site+"/sent", page.URL())

	page.Go(site + "/count")
	page.ReloadUntil("Load 3.")
	assert.Empty(t, page.TakeErrors(), "a refused form is no fault of the page")
}

func TestFaultsOfAPageAreCaught(t *testing.T) {
	t.Parallel()
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", "style-src 'self'")
		fmt.Fprint(w, `<p style="color: red">Hello</p><img src="/lost.png">
			<script>console.error("logged"); throw new Error("thrown")</script>`)
	})
	page := browser.Open(t)
	page.Go(site)
	page.WaitText("Hello")

	caught := strings.Join(page.TakeErrors(), "\n")
	for _, want := range []string{"Content Security Policy", "/lost.png", "logged", "thrown"} {
		assert.Contains(t, caught, want)
	}
}

func TestAScreenshotHasTheWholePageInItsScheme(t *testing.T) {
	t.Parallel()
	site := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><style>body { margin: 0; height: 1500px; background: #fff }
			@media (prefers-color-scheme: dark) { body { background: #000 } }</style>`)
	})
	page := browser.Open(t)
	page.SetViewport(400, 600)
	page.Go(site)

	for scheme, want := range map[browser.Scheme]color.Gray{browser.Light: {Y: 255}, browser.Dark: {Y: 0}} {
		path := filepath.Join(t.TempDir(), "page.png")
		page.SetScheme(scheme)
		page.Screenshot(path)

		file, err := os.Open(path)
		require.NoError(t, err)
		picture, err := png.Decode(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		assert.Equal(t, "(400,1500)", picture.Bounds().Size().String())
		assert.Equal(t, want, color.GrayModel.Convert(picture.At(200, 1400)), scheme)
	}
}
