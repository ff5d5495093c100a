package ops

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Value is one value of an event, as text. Before or After is empty where there was none.
type Value struct {
	// Name is a path such as "quota.gpus". It is empty if the event holds just this value.
	Name, Before, After string
}

// Difference parts an event's values into those that changed and those that did not, each by name.
func (e AuditEvent) Difference() (changed, same []Value) {
	before, after := flatten(e.Before), flatten(e.After)
	names := maps.Clone(before)
	maps.Copy(names, after)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if value := (Value{name, before[name], after[name]}); value.Before != value.After {
			changed = append(changed, value)
		} else {
			same = append(same, value)
		}
	}
	return changed, same
}

// flatten gives the values of a JSON document by path, without the empty ones.
func flatten(document json.RawMessage) map[string]string {
	values := map[string]string{}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var root any
	if decoder.Decode(&root) == nil { // Postgres holds JSON or nothing.
		addValues(values, "", root)
	}
	return values
}

func addValues(values map[string]string, path string, node any) {
	below := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	switch node := node.(type) {
	case nil:
	case map[string]any:
		for name, child := range node {
			addValues(values, below(name), child)
		}
	case []any:
		var words []string
		for i, child := range node {
			switch child.(type) {
			case map[string]any, []any:
				addValues(values, below(strconv.Itoa(i+1)), child)
			default:
				words = append(words, fmt.Sprint(child))
			}
		}
		addValues(values, path, strings.Join(words, ", "))
	default:
		if text := fmt.Sprint(node); text != "" {
			values[path] = text
		}
	}
}
