package ui

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// Form is what was typed into a form, and what was wrong with it. The zero Form is empty.
type Form struct {
	Values  url.Values
	Problem *problem.Error
}

// Get is a field's value.
func (f Form) Get(name string) string { return f.Values.Get(name) }

// Uses reports whether any of the fields has a value or a problem.
func (f Form) Uses(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.Get(name) != "" || f.Problem != nil && f.Problem.Field == name })
}

// Field describes one control of a Form.
type Field struct {
	Name, Label, Hint, Placeholder string
	// ID defaults to Name. It is needed where two forms of a page share a name.
	ID string
	// Type defaults to "text".
	Type string
	// List is the id of a datalist.
	List     string
	Optional bool
	// Presets are values that one click fills in.
	Presets []string
}

func (f Field) id() string { return cmp.Or(f.ID, f.Name) }

// Option is one of several values to choose from.
type Option struct{ Value, Label string }

func (o Option) is(value string) bool { return strings.EqualFold(o.Value, value) }

// errorOf is the form's problem in words, if it is about this field.
func (f Form) errorOf(field Field) string {
	if f.Problem == nil || f.Problem.Field != field.Name {
		return ""
	}
	return Explain(field.Label, f.Problem)
}

// predicate matches the messages that go on from a field's name as a sentence does.
var predicate = regexp.MustCompile(`^(is|must|has|lies|cannot) `)

// Explain words a problem, naming its field by the given label.
func Explain(label string, p *problem.Error) string {
	switch {
	case p.Field == "":
		return p.Message
	case predicate.MatchString(p.Message):
		return label + " " + p.Message + "."
	default:
		return label + ": " + p.Message + "."
	}
}

// Describe is Explain for a problem whose field is not on the page.
func Describe(p *problem.Error) string {
	return Explain(Capital(strings.NewReplacer("_", " ", ".", " ", "gpus", "GPUs", "gpu_uuids", "GPU UUIDs", "min_cuda", "least CUDA", "min_memory_gb", "memory").Replace(p.Field)), p)
}
