// Package static holds the style sheets, scripts and font, and serves them under /static/.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

//go:embed files
var files embed.FS

// version is a hash of all the files. It is a folder in their URLs, so that a
// style sheet can name the font by a relative path.
var version = sync.OnceValue(func() string {
	digest := sha256.New()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		fmt.Fprintf(digest, "%s %x\n", name, sha256.Sum256(content))
		return err
	})
	if err != nil {
		panic(err) // Embedded files cannot fail to be read.
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
})

// URL is the address of a file. It changes whenever the files do.
func URL(name string) string { return "/static/" + version() + "/" + name }

// Handler serves /static/*. It expects the whole path.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/static/"), "/")
		name = "files/" + name
		if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
			http.NotFound(w, r)
			return
		}
		// During an upgrade a page may come from a portal of another version.
		// It gets today's file, which must not be kept under that name.
		caching := "no-store"
		if asked == version() {
			caching = "public, max-age=31536000, immutable"
		}
		w.Header().Set("Cache-Control", caching)
		if strings.HasSuffix(name, ".woff2") {
			w.Header().Set("Content-Type", "font/woff2")
		}
		// The router may compress the file, after which a range would name the wrong bytes.
		r.Header.Del("Range")
		http.ServeFileFS(w, r, files, name)
	})
}
