package pages

import "github.com/berth-gpu/berth/views"

func (p *portal) search(v *visit) error {
	hits, err := p.Insight.Search(v.ctx, v.Actor, v.Param("q"))
	if err != nil {
		return err
	}
	if v.fromHTMX() {
		return v.show(views.Hits(v.Frame, hits))
	}
	return v.show(views.Search(v.Frame, hits))
}
