package pages

import (
	"fmt"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/admin/people"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

const peoplePerPage = 100

func (p *portal) peopleRoutes(r chi.Router) {
	r.Get(views.PeoplePath, p.private(p.people))
	r.Post(views.PeoplePath+"/{id}/disable", p.private(p.disablePerson))
	r.Post(views.PeoplePath+"/{id}/enable", p.private(p.enablePerson))
}

func (p *portal) people(v *visit) error {
	number, err := v.pageNumber()
	if err != nil {
		return err
	}
	filter := people.Filter{Search: v.Param("q"), OnlyDisabled: v.Param("show") == "disabled"}
	list, next, err := p.People.List(v.ctx, v.Actor, filter, int64(number-1)*peoplePerPage, peoplePerPage)
	if err != nil {
		return err
	}
	return v.show(views.People(v.Frame, views.PeoplePage{People: list, Number: number, More: next != 0}))
}

func (p *portal) disablePerson(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	d, err := p.People.Disable(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	return v.redirect(views.PeoplePath, fmt.Sprintf("%s is disabled. Handed over: %s and %s.",
		d.Name, ui.Count(d.Bookings, "booking"), ui.Count(d.ServiceAccounts, "service account")))
}

func (p *portal) enablePerson(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.People.Enable(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.PeoplePath, "They can sign in again. What was ended or handed over stays so.")
}
