package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views/ui"
)

// field is a posted value, without the space around it.
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.PostForm.Get(name)) }

// given is a posted value, or nil if the form has no such field, which leaves what is stored as it is.
func (v *visit) given(name string) *string {
	if !v.r.PostForm.Has(name) {
		return nil
	}
	return new(v.field(name))
}

// mendable reports whether err is one that other input could avoid, and so belongs on the form.
func mendable(err error) bool {
	status := problem.From(err).Code.Status()
	return status == http.StatusUnprocessableEntity || status == http.StatusConflict
}

// rejected is the posted form, to be shown again with its problem.
func (v *visit) rejected(err error) ui.Form {
	return ui.Form{Values: v.r.PostForm, Problem: problem.From(err)}
}

// statusOf is the status of a page that shows the forms.
func statusOf(forms ...ui.Form) int {
	for _, form := range forms {
		if form.Problem != nil {
			return form.Problem.Code.Status()
		}
	}
	return http.StatusOK
}

func parseCount(field, text string) (int, error) {
	text = strings.TrimSpace(text)
	n, err := strconv.Atoi(text)
	switch {
	case text == "":
		return 0, problem.Field(field, "must be given, as a whole number")
	case err != nil:
		return 0, problem.Field(field, "must be a whole number, not %.40q", text)
	}
	return n, nil
}

// parseStart reads a time of day in zone. The note is for one that the clocks show twice.
func parseStart(text string, zone *time.Location) (start *time.Time, note string, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, "", problem.Field("start", "is required: give a date and a time")
	}
	t, repeated, err := period.ParseLocal(text, zone)
	if err != nil {
		return nil, "", problem.Field("start", "%v", err)
	}
	if repeated {
		note = fmt.Sprintf("The clocks in %s show %s twice that day. This is the earlier one, at UTC%s.", zone, t.Format("15:04"), t.Format("-07:00"))
	}
	return &t, note, nil
}

// pageNumber is the query's page of a list, from 1.
func (v *visit) pageNumber() (int, error) {
	page, err := parseCount("page", cmp.Or(v.Param("page"), "1"))
	return page, cmp.Or(err, problem.CheckCount("page", page, 1))
}
