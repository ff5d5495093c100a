package pages

import (
	"net/http"

	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

func (p *portal) exportChargeback(v *visit) error {
	var file chargeback.File
	var err error
	if query := (chargeback.Query{From: v.Param("from"), To: v.Param("to"), Team: v.Param("team")}); v.HoursOnly && v.Param("format") == "xlsx" {
		file, err = p.Chargeback.ExportHours(v.ctx, v.Actor, query)
	} else {
		file, err = p.Chargeback.Export(v.ctx, v.Actor, query, v.Param("format"))
	}
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", file.ContentType)
	v.w.Header().Set("Content-Disposition", file.Disposition())
	if err := file.Write(v.w); err != nil {
		p.Log.WarnContext(v.ctx, "an export of charges broke off", "error", err)
		// Breaking the connection keeps a part from passing for the whole.
		panic(http.ErrAbortHandler)
	}
	return nil
}
