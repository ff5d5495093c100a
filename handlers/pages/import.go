package pages

import (
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) importForm(v *visit) error {
	if err := p.Importer.Permit(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.show(views.Import(v.Frame, views.ImportPage{Form: ui.Form{Values: url.Values{"kind": {string(importer.Usage)}}}}))
}

// importFile answers with the page itself: sending the form again imports nothing twice.
func (p *portal) importFile(v *visit) error {
	if err := p.Importer.Permit(v.ctx, v.Actor); err != nil {
		return err
	}
	var page views.ImportPage
	summary, err := p.takeUpload(v)
	switch {
	case err == nil:
		page.Summary = &summary
	case mendable(err):
		// A browser reads no answer until it has sent all.
		_, _ = io.Copy(io.Discard, v.r.Body)
		page.Problem = problem.From(err)
	case problem.Is(err, problem.TooLarge):
		page.Problem = problem.From(err)
	default:
		return err
	}
	page.Form = ui.Form{Values: v.r.PostForm}
	v.standIn(views.ImportPath)
	return v.render(statusOf(ui.Form{Problem: page.Problem}), views.Import(v.Frame, page))
}

func (p *portal) takeUpload(v *visit) (importer.Summary, error) {
	if v.r.ContentLength > tabular.MaxBytes+maxUploadFields*maxUploadFieldBytes {
		return importer.Summary{}, tabular.TooLarge()
	}
	file, err := v.uploadedFile()
	if err != nil {
		return importer.Summary{}, err
	}
	return p.Importer.Import(v.ctx, v.Actor, importer.Input{
		Kind: importer.Kind(v.field("kind")), File: file, DryRun: v.Param("do") != "import",
		CreateMissing: v.field("create_missing") != "", HistoryOnly: v.field("history_only") != "",
		Timezone: v.field("timezone"), DateOrder: v.field("date_order"), DecimalMark: v.field("decimal_mark"), RepeatedHour: v.field("repeated_hour"),
	})
}

const maxUploadFields, maxUploadFieldBytes = 32, 256

// uploadedFile reads a multipart form's fields up to its file, which comes last and is left to be streamed.
func (v *visit) uploadedFile() (io.Reader, error) {
	v.r.PostForm = url.Values{}
	parts, err := v.r.MultipartReader()
	for fields := 0; err == nil && fields < maxUploadFields; fields++ {
		part, next := parts.NextPart()
		if err = next; err != nil {
			break
		}
		if part.FileName() != "" {
			return part, nil
		}
		var value []byte
		value, err = io.ReadAll(io.LimitReader(part, maxUploadFieldBytes))
		v.r.PostForm.Set(part.FormName(), string(value))
	}
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, http.ErrNotMultipart) {
		return nil, problem.New(problem.Invalid, "Choose a file")
	}
	return nil, problem.New(problem.Invalid, "The form cannot be read: %v", err)
}
