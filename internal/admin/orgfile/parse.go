package orgfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	// A mistake has no field, and has been located by an entry within this one.
	if !ok || found.Code != problem.Invalid || strings.HasPrefix(found.Error(), "line ") {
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
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return f, problem.New(problem.Invalid, "line 1: save the file as UTF-8")
	}
	documents, err := readDocuments(text)
	switch {
	case err != nil:
		return f, syntaxMistake(text, err)
	case len(documents) == 0:
		return f, problem.New(problem.Invalid, "line 1: the file is empty")
	case len(documents) > 1:
		return f, mistake(documents[1], "a second document begins here; the file may have only one")
	}
	d := decoding{budget: 2 * len(text) * maxExpansion}
	return f, d.decode(documents[0].Content[0], reflect.ValueOf(&f).Elem(), "the file")
}

// readDocuments leaves out the empty ones.
func readDocuments(text []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].Tag != "!!null" {
			documents = append(documents, document)
		}
	}
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxMistake names the first line up to which the file already has the error.
// The library names no line, or the one where the enclosing entry began.
func syntaxMistake(text []byte, err error) error {
	lines := bytes.SplitAfter(text, []byte("\n"))
	index := sort.Search(len(lines), func(i int) bool {
		_, early := readDocuments(bytes.Join(lines[:i+1], nil))
		return early != nil && early.Error() == err.Error()
	})
	return problem.New(problem.Invalid, "line %d: %s%s", index+1, libraryPrefix.ReplaceAllString(err.Error(), ""), advice(lines, index))
}

// advice names the usual causes of a syntax error, which the library's words do not.
func advice(lines [][]byte, index int) string {
	line := string(lines[index])
	switch {
	case !utf8.ValidString(line):
		return "; save the file as UTF-8"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "; remove the Markdown fence"
	case strings.Contains(line, ": *"):
		return `; a value that begins with * needs quotes, as in "*H100*"`
	}
	// Such a space turns its line into text, which fails only on a later one.
	if i := slices.IndexFunc(lines[:index+1], func(l []byte) bool { return bytes.ContainsRune(l, '\u00a0') }); i >= 0 {
		return fmt.Sprintf("; line %d has a non-breaking space", i+1)
	}
	return ""
}

// maxExpansion bounds how much larger aliases may make a file.
const maxExpansion = 4

// decoding fills the file's structs. The library's own decoding would do, but its
// messages speak of Go types, and it takes 1.5 for 1 and 010 for 8.
type decoding struct {
	budget int
	// following has the aliases that lead to the node at hand.
	following []*yaml.Node
}

func (d *decoding) decode(node *yaml.Node, into reflect.Value, name string) error {
	if d.budget--; d.budget < 0 {
		return mistake(node, "aliases make this file too large")
	}
	if node.Kind == yaml.AliasNode {
		if slices.Contains(d.following, node) {
			return mistake(node, "the alias *%s refers to itself", node.Value)
		}
		d.following = append(d.following, node)
		defer func() { d.following = d.following[:len(d.following)-1] }()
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
	case reflect.Map:
		return d.decodeLabels(node, into, name)
	case reflect.Bool:
		if node.Decode(into.Addr().Interface()) != nil {
			return mistake(node, "%s must be true or false, not %q", name, node.Value)
		}
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			return mistake(node, "%s must be a single value", name)
		}
		into.SetString(strings.TrimSpace(node.Value))
	case reflect.Int:
		number, err := strconv.ParseInt(strings.TrimSpace(node.Value), 10, 64)
		if err != nil {
			return mistake(node, "%s must be a whole number, not %q", name, node.Value)
		}
		into.SetInt(number)
	case reflect.Float64:
		number, err := strconv.ParseFloat(strings.TrimSpace(node.Value), 64)
		if err != nil {
			return mistake(node, "%s must be a number, not %q", name, node.Value)
		}
		into.SetFloat(number)
	default:
		return fmt.Errorf("the format has a %s, which cannot be decoded", into.Kind())
	}
	return nil
}

func (d *decoding) decodeLabels(node *yaml.Node, into reflect.Value, name string) error {
	if node.Kind != yaml.MappingNode {
		return mistake(node, "%s must have keys and values, such as {rack: a1}", name)
	}
	into.Set(reflect.MakeMap(into.Type()))
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := reflect.ValueOf(pair[0].Value), reflect.New(into.Type().Elem()).Elem()
		if into.MapIndex(key).IsValid() {
			return mistake(pair[0], "%s is given twice", pair[0].Value)
		}
		if err := d.decode(pair[1], value, pair[0].Value); err != nil {
			return err
		}
		into.SetMapIndex(key, value)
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
		keys[i] = keyOf(into.Type().Field(i))
	}
	known := strings.Join(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "-" }), ", ")
	if node.Kind != yaml.MappingNode {
		return mistake(node, "%s must have keys and values (%s)", name, known)
	}
	if err := d.decodeMerged(node, into, name); err != nil {
		return err
	}
	if placed, ok := reflect.TypeAssert[interface{ setNode(*yaml.Node) }](into.Addr()); ok {
		placed.setNode(node)
	}
	var seen []string
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		field := slices.Index(keys, key.Value)
		switch {
		case key.Tag == mergeTag:
			continue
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

const mergeTag = "!!merge"

// decodeMerged fills an entry from those that its "<<" names, of which the first counts most.
func (d *decoding) decodeMerged(node *yaml.Node, into reflect.Value, name string) error {
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != mergeTag {
			continue
		}
		sources := pair[1:]
		if pair[1].Kind == yaml.SequenceNode {
			sources = pair[1].Content
		}
		for _, source := range slices.Backward(sources) {
			if err := d.decode(source, into, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}
