package pages

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// searched is a value of the query, without the space that pasting brings along.
func (v *visit) searched(name string) string { return strings.TrimSpace(v.Param(name)) }

// searchedTime is a time of the query in the reader's zone, or nil if there is none.
func (v *visit) searchedTime(name string) (*time.Time, error) {
	if v.searched(name) == "" {
		return nil, nil
	}
	t, _, err := period.ParseLocal(v.searched(name), v.Actor.Zone)
	if err != nil {
		return nil, problem.Field(name, "%v", err)
	}
	return &t, nil
}

// searchedTimes reads from and to. It refuses those who may not search at all before it finds fault with their query.
func (v *visit) searchedTimes() (from, to *time.Time, err error) {
	from, badFrom := v.searchedTime("from")
	to, badTo := v.searchedTime("to")
	return from, to, cmp.Or(v.Actor.RequireOverseer(), badFrom, badTo)
}

// searchForm is the query as a form. It takes over an error that other input could avoid.
func (v *visit) searchForm(err error) (ui.Form, error) {
	form := ui.Form{Values: v.URL.Query()}
	if err != nil && mendable(err) {
		form.Problem, err = problem.From(err), nil
	}
	return form, err
}

func (v *visit) auditFilter() (filter ops.AuditFilter, err error) {
	filter = ops.AuditFilter{
		Action: v.searched("action"), Subject: v.searched("subject"), Actor: v.searched("actor"), ActorKind: access.Kind(v.searched("actor_kind")),
		Text: v.searched("q"), Outcome: v.searched("outcome"), RequestID: v.searched("request_id"),
	}
	filter.From, filter.To, err = v.searchedTimes()
	return filter, err
}

func (p *portal) audit(v *visit) error {
	before, err := parseCount("before", cmp.Or(v.Param("before"), "0"))
	if err != nil {
		return err
	}
	var page views.AuditPage
	filter, err := v.auditFilter()
	if err == nil {
		page.Events, page.Next, err = p.Ops.Audit(v.ctx, v.Actor, filter, int64(before), pageSize)
	}
	if page.Form, err = v.searchForm(err); err != nil {
		return err
	}
	return v.render(statusOf(page.Form), views.Audit(v.Frame, page))
}

func (p *portal) exportAudit(v *visit) error {
	filter, err := v.auditFilter()
	if err != nil {
		return err
	}
	write, err := p.Ops.ExportAudit(v.ctx, v.Actor, filter)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", ops.AuditContentType)
	v.w.Header().Set("Content-Disposition", ops.AuditDisposition)
	if err := write(v.w); err != nil {
		p.Log.WarnContext(v.ctx, "an export of the audit log broke off", "error", err)
		// Breaking the connection keeps a part from passing for the whole.
		panic(http.ErrAbortHandler)
	}
	return nil
}
