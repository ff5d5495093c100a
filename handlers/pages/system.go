package pages

import "github.com/berth-gpu/berth/views"

func (p *portal) system(v *visit) error {
	system, err := p.Ops.System(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.System(v.Frame, system))
}
