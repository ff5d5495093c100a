package pages

import "github.com/berth-gpu/berth/internal/metering/chargeback"

func (p *portal) exportChargeback(v *visit) error {
	file, err := p.Chargeback.Export(v.ctx, v.Actor, chargeback.Query{From: v.Param("from"), To: v.Param("to"), Team: v.Param("team")}, v.Param("format"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", file.ContentType)
	v.w.Header().Set("Content-Disposition", file.Disposition())
	_, _ = v.w.Write(file.Content) // Nothing can be told to a browser that has gone.
	return nil
}
