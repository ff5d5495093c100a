package pages

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) statement(v *visit) error { return p.showStatement(v, ui.Form{}) }

func (p *portal) showStatement(v *visit, form ui.Form) (err error) {
	team, month := v.segment("team"), v.segment("month")
	page := views.StatementPage{Form: form, Whole: v.Param("print") != ""}
	if page.Statement, err = p.Chargeback.Statement(v.ctx, v.Actor, team, month); err != nil {
		return err
	}
	overview, err := p.Chargeback.Overview(v.ctx, v.Actor, month, team)
	if err != nil {
		return err
	}
	if page.Calendar, err = p.calendar(v); err != nil {
		return err
	}
	if page.Paging.Page, err = v.pageNumber(); err != nil {
		return err
	}
	page.Trend, page.Shown = overview.Trend, largestLines(page.Lines, v.URL.Query())
	for _, line := range page.Shown {
		page.Chosen.Add(line)
	}
	if end := min(page.Paging.Page*pageSize, len(page.Shown)); !page.Whole {
		page.Shown, page.Paging.More = page.Shown[min((page.Paging.Page-1)*pageSize, end):end], end < len(page.Shown)
	}
	if form.Problem != nil {
		v.standIn("/chargeback/" + month + "/" + team)
	}
	if v.HoursOnly {
		return v.render(statusOf(form), views.TeamUsage(v.Frame, page))
	}
	return v.render(statusOf(form), views.Statement(v.Frame, page))
}

// largestLines returns those that the query chooses, the largest first.
func largestLines(all []ledger.Line, query url.Values) []ledger.Line {
	// Lines are large, so their places are sorted.
	var places []int
	for i, line := range all {
		if views.Chooses(query, line) {
			places = append(places, i)
		}
	}
	slices.SortFunc(places, func(a, b int) int {
		return cmp.Or(all[b].Amount.Cmp(all[a].Amount), cmp.Compare(all[b].GPUSeconds, all[a].GPUSeconds), cmp.Compare(a, b))
	})
	lines := make([]ledger.Line, len(places))
	for i, place := range places {
		lines[i] = all[place]
	}
	return lines
}

func (p *portal) sign(v *visit) error {
	team, month := v.segment("team"), v.segment("month")
	if err := p.Chargeback.Sign(v.ctx, v.Actor, team, month, v.field("amount")); mendable(err) {
		return p.showStatement(v, v.rejected(err))
	} else if err != nil {
		return err
	}
	return v.redirect("/chargeback/"+month+"/"+url.PathEscape(team), "Signed off.")
}

func (p *portal) line(v *visit) error {
	page, err := p.lineInPath(v)
	if err != nil {
		return err
	}
	return v.show(views.Line(v.Frame, page))
}

func (p *portal) lineInPath(v *visit) (page views.LinePage, err error) {
	page.Evidence, err = p.Chargeback.Evidence(v.ctx, v.Actor, v.segment("team"), v.segment("month"), v.segment("line"))
	page.Move.Values = url.Values{"project": {page.Line.Project}}
	return page, err
}

// onLine does what one of a line's forms asks. If other input would do, the form comes back.
func (p *portal) onLine(do func(*visit, *views.LinePage) (form *ui.Form, flash string, err error)) handler {
	return func(v *visit) error {
		page, err := p.lineInPath(v)
		if err != nil {
			return err
		}
		form, flash, err := do(v, &page)
		if mendable(err) {
			*form = v.rejected(err)
			v.standIn(chargeback.Link(page.Team, page.Month))
			return v.render(statusOf(*form), views.Line(v.Frame, page))
		} else if err != nil {
			return err
		}
		return v.redirect(chargeback.Link(page.Team, page.Month), flash)
	}
}

func (p *portal) moveLine(v *visit, page *views.LinePage) (*ui.Form, string, error) {
	return &page.Move, "The booking’s cost is moved.", p.Chargeback.Move(v.ctx, v.Actor, page.Team, page.Month.String(), page.Line.BookingID, v.field("project"))
}

func (p *portal) disputeLine(v *visit, page *views.LinePage) (*ui.Form, string, error) {
	_, err := p.Chargeback.Dispute(v.ctx, v.Actor, page.Team, page.Month.String(), page.Line.Key(), v.field("reason"))
	return &page.Dispute, "The line is disputed, and the admins have been told.", err
}

func (p *portal) answerDispute(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	answered, err := p.Chargeback.Answer(v.ctx, v.Actor, id, chargeback.AnswerInput{Credit: v.field("credit"), Answer: v.field("answer")})
	if mendable(err) {
		return p.showStatement(v, v.rejected(err))
	} else if err != nil {
		return err
	}
	return v.redirect(chargeback.Link(answered.Team, answered.Month), "Answered. "+answered.RaisedBy+" has been told.")
}
