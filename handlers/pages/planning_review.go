package pages

import (
	"github.com/a-h/templ"

	"github.com/berth-gpu/berth/views"
)

// capacityReview has a section from each page of planning that its reader may see.
func (p *portal) capacityReview(v *visit) error {
	if err := v.Actor.RequirePlanner(); err != nil {
		return err
	}
	v.acceptKept()
	var sections []templ.Component
	for _, part := range []func(*visit) (templ.Component, error){p.levelsInReview, p.constraintInReview, p.forecastInReview, p.tiersInReview, p.outputInReview} {
		section, err := part(v)
		if err != nil {
			return err
		}
		if section != nil {
			sections = append(sections, section)
		}
	}
	return v.show(views.CapacityReview(v.Frame, sections))
}
