package api

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/danielgtaylor/huma/v2"
)

// A body is checked against its schema, which names a bad field, and then
// decoded, which cannot. These two keep a number from passing the first and
// failing the second.

// boundIntegers confines every integer field to what JSON holds exactly.
func boundIntegers(schemas huma.Registry) {
	const largest = float64(1<<53 - 1)
	for _, schema := range schemas.Map() {
		for _, field := range schema.Properties {
			if field.Type == huma.TypeInteger {
				field.Minimum, field.Maximum = cmp.Or(field.Minimum, new(-largest)), cmp.Or(field.Maximum, new(largest))
				field.PrecomputeMessages()
			}
		}
	}
}

// unmarshalJSON takes 2.0 for the integer 2, as JSON Schema does.
func unmarshalJSON(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); !mistyped {
		return err
	}
	var loose any
	if err := json.Unmarshal(data, &loose); err != nil {
		return err
	}
	if data, err = json.Marshal(loose); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
