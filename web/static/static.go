// Package static holds the style sheet, scripts and icons, and serves them under /static/.
package static

import "net/http"

// Handler serves /static/*. It expects the whole path.
func Handler() http.Handler { return http.NotFoundHandler() }
