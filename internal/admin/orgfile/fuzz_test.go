package orgfile

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// FuzzParse: a file is read, or refused with its line.
func FuzzParse(f *testing.F) {
	f.Add("settings: {currency: EUR}\npools:\n  - &p {name: h100, rates: [{from: 2026-01-01, per_gpu_hour: \"2.50\"}]}\n  - *p\n")
	f.Add("\ufeffteams:\n- name: a\n  quotas: [{pool: b, gpus: 8, boosts: [{gpus: 1}]}]\n- <<: {name: c}\n---\n")
	line := regexp.MustCompile(`^line [1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse([]byte(text)); err != nil {
			require.True(t, problem.Is(err, problem.Invalid), err)
			require.Regexp(t, line, err.Error())
		}
	})
}
