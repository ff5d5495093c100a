package orgfile

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v3"

	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// Difference is one key that a file changes, with its values as a file has them. An empty one is not set.
type Difference struct {
	Key, Before, After string
}

// identifies reports whether a key tells an entry from the others in its list.
func identifies(entry reflect.Value, key string) bool {
	switch entry.Interface().(type) {
	case approvalRule, serviceLevel:
		return key == "name"
	default:
		return slices.Contains([]string{"name", "pool", "class", "team", "project", "from", "email"}, key)
	}
}

// explain gives each change the keys in which the file differs from an export.
func (o *OrgFile) explain(ctx context.Context, actor access.Actor, wanted file, changes []Change) error {
	text, err := o.Export(ctx, actor)
	if err != nil {
		return err
	}
	present, err := parse(text)
	if err != nil {
		return fmt.Errorf("read the export: %w", err)
	}
	for _, p := range wanted.Pools {
		if i := slices.IndexFunc(present.Pools, func(old pool) bool { return strings.EqualFold(old.Name, p.RenamedFrom) }); i >= 0 {
			present.Pools[i].Name = p.Name
		}
	}
	// An export spells these defaults out.
	for i, r := range wanted.ApprovalRules {
		wanted.ApprovalRules[i].Approver, wanted.ApprovalRules[i].Hold = cmp.Or(r.Approver, string(approval.Lead)), cmp.Or(r.Hold, period.FormatDuration(approval.DefaultHold))
	}
	for i, s := range wanted.ServiceLevels {
		wanted.ServiceLevels[i].Measure = cmp.Or(s.Measure, string(level.Start))
	}
	for i, in := range wanted.Issuers {
		wanted.Issuers[i].MaxLifetime = cmp.Or(in.MaxLifetime, period.FormatDuration(auth.DefaultJWTLifetime))
		if auth.IssuerKind(in.Kind) == auth.GitHub {
			wanted.Issuers[i].URL = cmp.Or(in.URL, auth.GitHubURL)
		}
	}
	found := differences{}
	found.entry(reflect.ValueOf(present), reflect.ValueOf(wanted))
	for i, c := range changes {
		changes[i].Differences = slices.DeleteFunc(slices.Clone(found[c.at]), func(d Difference) bool { return !c.covers(d.Key) })
	}
	return nil
}

// covers shares out the keys of a pool, whose one entry makes up to three changes.
func (c Change) covers(key string) bool {
	isAccess := key == "teams" || key == "classes"
	switch {
	case strings.HasPrefix(c.What, "name of pool "):
		return false
	case strings.HasPrefix(c.What, "access to "):
		return isAccess
	case strings.HasPrefix(c.What, "pool "):
		return !isAccess && key != "renamed_from"
	default:
		return true
	}
}

// differences are kept by the entry of the file that has them.
type differences map[place][]Difference

type placed interface{ where() place }

func (p place) where() place { return p }

func (found differences) entry(present, wanted reflect.Value) {
	var at place
	if p, ok := reflect.TypeAssert[placed](wanted); ok {
		at = p.where()
	}
	for i := range wanted.NumField() {
		was, is := present.Field(i), wanted.Field(i)
		switch key := keyOf(wanted.Type().Field(i)); {
		// An address is a secret.
		case key == "-" || key == "address" || identifies(wanted, key):
		case is.IsZero() && !replacedWhole(wanted):
		case holdsEntries(is.Type()) && key != "boosts":
			found.within(was, is)
		default:
			if before, after := spell(was), spell(is); !sameValue(before, after) {
				found[at] = append(found[at], Difference{key, before, after})
			}
		}
	}
}

// within compares each entry of a list or a pointer with its counterpart, or with nothing if it is new.
func (found differences) within(present, wanted reflect.Value) {
	olds := entriesOf(present)
	for _, entry := range entriesOf(wanted) {
		old := reflect.Zero(entry.Type())
		if i := slices.IndexFunc(olds, func(other reflect.Value) bool { return sameEntry(other, entry) }); i >= 0 {
			old = olds[i]
		}
		found.entry(old, entry)
	}
}

func entriesOf(v reflect.Value) (entries []reflect.Value) {
	switch {
	case v.IsNil():
	case v.Kind() == reflect.Pointer:
		entries = append(entries, v.Elem())
	default:
		for _, entry := range v.Seq2() {
			entries = append(entries, entry)
		}
	}
	return entries
}

func holdsEntries(t reflect.Type) bool {
	return (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) && t.Elem().Implements(reflect.TypeFor[placed]())
}

// replacedWhole reports whether a key that the entry leaves out is removed, rather than left alone.
func replacedWhole(entry reflect.Value) bool {
	switch entry.Interface().(type) {
	case quota, rate, costs, elasticity, teamBudget, idlePolicy, approvalRule, serviceLevel, member, project, issuer:
		return true
	default:
		return false
	}
}

func sameEntry(a, b reflect.Value) bool {
	for i := range a.NumField() {
		if identifies(a, keyOf(a.Type().Field(i))) && !strings.EqualFold(a.Field(i).String(), b.Field(i).String()) {
			return false
		}
	}
	return true
}

// spell writes a value on one line.
func spell(v reflect.Value) string {
	if v.IsZero() {
		return ""
	}
	if v = reflect.Indirect(v); v.Kind() == reflect.String {
		return v.String()
	}
	var node yaml.Node
	if node.Encode(v.Interface()) == nil {
		node.Style |= yaml.FlowStyle
		if text, err := yaml.Marshal(&node); err == nil {
			return strings.TrimSpace(string(text))
		}
	}
	return fmt.Sprint(v)
}

// sameValue takes 2.50 for 2.5, and 48h for 2d. An export leaves out what is false or empty.
func sameValue(before, after string) bool {
	if before == after || before == "" && (after == "false" || after == "[]") {
		return true
	}
	if a, err := decimal.NewFromString(before); err == nil {
		b, err := decimal.NewFromString(after)
		return err == nil && !strings.ContainsAny(before+after, "eE") && a.Equal(b)
	}
	a, errA := period.ParseDuration(before)
	b, errB := period.ParseDuration(after)
	return errA == nil && errB == nil && a == b
}
