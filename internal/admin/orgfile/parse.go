package orgfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// place is where an entry stands in the file, so that a mistake in it can name its line.
type place struct {
	node *yaml.Node
}

func (p *place) setNode(node *yaml.Node) { p.node = node }

// locate turns a problem with one of the entry's fields into one that names the line.
func (p *place) locate(err error) error {
	found, ok := errors.AsType[*problem.Error](err)
	if !ok || found.Code != problem.Invalid {
		return err
	}
	at := p.node
	for i := 0; i < len(p.node.Content); i += 2 {
		if p.node.Content[i].Value == found.Field {
			at = p.node.Content[i]
		}
	}
	return mistake(at, "%s", found.Error())
}

func mistake(at *yaml.Node, format string, args ...any) error {
	return problem.New(problem.Invalid, "line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

func parse(text []byte) (file, error) {
	var f file
	if len(text) > MaxBytes {
		return f, problem.New(problem.TooLarge, "The file is larger than %d MB.", MaxBytes>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, second yaml.Node
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return f, problem.New(problem.Invalid, "line 1: the file is empty")
	case err != nil:
		return f, syntaxMistake(err)
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
		return f, mistake(&second, "a second document begins here; the file may have only one")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return f, syntaxMistake(err)
	}
	d := decoding{budget: 2 * len(text) * maxExpansion}
	return f, d.decode(document.Content[0], reflect.ValueOf(&f).Elem(), "the file")
}

func syntaxMistake(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(text, "line ") {
		text = "line 1: " + text
	}
	return problem.New(problem.Invalid, "%s", text)
}

// maxExpansion bounds how much larger aliases may make a file.
const maxExpansion = 4

// decoding fills the file's structs. The library's own decoding would do, but its
// messages speak of Go types, and it lets 1.5 pass for 1.
type decoding struct {
	budget int
}

func (d *decoding) decode(node *yaml.Node, into reflect.Value, name string) error {
	if d.budget--; d.budget < 0 {
		return mistake(node, "aliases make this file too large")
	}
	if node.Kind == yaml.AliasNode {
		return d.decode(node.Alias, into, name)
	}
	if node.Tag == "!!null" && into.Kind() != reflect.Struct {
		return nil
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem(), name)
	case reflect.Struct:
		return d.decodeEntry(node, into, name)
	case reflect.Slice:
		return d.decodeList(node, into, name)
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			return mistake(node, "%s must be a single value", name)
		}
		into.SetString(strings.TrimSpace(node.Value))
	case reflect.Int:
		if node.Tag != "!!int" || node.Decode(into.Addr().Interface()) != nil {
			return mistake(node, "%s must be a whole number, not %q", name, node.Value)
		}
	default:
		if node.Decode(into.Addr().Interface()) != nil {
			return mistake(node, "%s cannot be %q", name, node.Value)
		}
	}
	return nil
}

func (d *decoding) decodeList(node *yaml.Node, into reflect.Value, name string) error {
	if node.Kind != yaml.SequenceNode {
		return mistake(node, "%s must be a list", name)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if err := d.decode(item, into.Index(i), "an entry of "+name); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoding) decodeEntry(node *yaml.Node, into reflect.Value, name string) error {
	keys := make([]string, into.NumField())
	for i := range keys {
		keys[i], _, _ = strings.Cut(into.Type().Field(i).Tag.Get("yaml"), ",")
	}
	known := strings.Join(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "-" }), ", ")
	if node.Kind != yaml.MappingNode {
		return mistake(node, "%s must have keys and values (%s)", name, known)
	}
	if placed, ok := into.Addr().Interface().(interface{ setNode(*yaml.Node) }); ok {
		placed.setNode(node)
	}
	var seen []string
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		field := slices.Index(keys, key.Value)
		switch {
		case field < 0 || key.Value == "-":
			return mistake(key, "%s has no key %q; it has %s", name, key.Value, known)
		case slices.Contains(seen, key.Value):
			return mistake(key, "%s is given twice", key.Value)
		}
		seen = append(seen, key.Value)
		if err := d.decode(pair[1], into.Field(field), key.Value); err != nil {
			return err
		}
	}
	return nil
}
