package importer

import (
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/importerdb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// maxMissing bounds a roster, and stops a file whose columns are mixed up from making a team a row.
const maxMissing = 5000

// roster numbers the teams or the pools, from 1: those that exist, and then those that a file adds.
type roster struct {
	noun    string
	mayGrow bool
	names   []string
	// ids are negative for those not made yet.
	ids      []int64
	existing int
	places   map[string]int
}

func newRoster(noun string, existing []importerdb.Named, mayGrow bool) *roster {
	r := &roster{noun: noun, mayGrow: mayGrow, existing: len(existing), places: map[string]int{}}
	for _, one := range existing {
		r.add(one.Name, one.ID)
	}
	return r
}

func (r *roster) add(name string, id int64) int {
	r.names, r.ids = append(r.names, name), append(r.ids, id)
	r.places[tabular.Fold(name)] = len(r.ids)
	return len(r.ids)
}

// place finds a name that stands in a column, in any letter case, or else refuses the row.
func (r *roster) place(row *tabular.Row, column, name string) int {
	if place, found := r.places[tabular.Fold(name)]; found || row.Err() != nil {
		return place
	}
	switch unfit := problem.CheckName(r.noun, name); {
	case unfit != nil:
		row.Refuse(column, "cannot name a %s: %s", r.noun, problem.From(unfit).Message)
	case !r.mayGrow:
		fault := "is not a known " + r.noun
		if name != row.Text(column) {
			fault = "names " + name + ", which " + fault
		}
		row.Refuse(column, "%s: give --create-missing to make it%s", fault, r.suggestion())
	case len(r.ids)-r.existing >= maxMissing:
		row.Refuse(column, "would make more than %d new %ss: is this the right column?", maxMissing, r.noun)
	default:
		return r.add(strings.Clone(name), -int64(len(r.ids)+1))
	}
	return 0
}

func (r *roster) suggestion() string {
	const shown = 8
	if r.existing == 0 {
		return ""
	}
	return ", or use one such as " + strings.Join(r.names[:min(shown, r.existing)], ", ")
}

func (r *roster) missing() []string {
	names := append([]string{}, r.names[r.existing:]...)
	slices.Sort(names)
	return names
}

func (r *roster) create(put func(name string) (int64, error)) (err error) {
	for i := r.existing; i < len(r.ids) && err == nil; i++ {
		r.ids[i], err = put(r.names[i])
	}
	return err
}
