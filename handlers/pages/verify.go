package pages

import "github.com/berth-gpu/berth/views"

func (p *portal) verify(v *visit) error {
	verification, err := p.Ops.Verify(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.Verification(v.Frame, verification))
}
