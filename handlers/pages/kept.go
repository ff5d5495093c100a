package pages

import (
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/views"
)

// acceptKept lets a page's reports be ones that were worked out earlier, which its frame then says.
func (v *visit) acceptKept() {
	if v.Param(views.AfreshParam) == "" {
		v.ctx = answer.Accept(v.ctx, &v.AsOf)
		return
	}
	// The page's links must not ask for it again.
	query := v.URL.Query()
	query.Del(views.AfreshParam)
	v.ctx, v.URL.RawQuery = answer.Afresh(v.ctx), query.Encode()
}
