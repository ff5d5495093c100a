package prose_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/core/prose"
)

func TestALineHasNothingThatEndsItOrThatPostgresRefuses(t *testing.T) {
	assert.Equal(t, "a b c d\uFFFD", prose.Line(" a\r\n\tb\x00c\u2028d\xff\n"))
}

func TestClippingCountsCharactersAndSaysThatSomeWereLost(t *testing.T) {
	assert.Equal(t, "größe", prose.Clip("größe", 5))
	assert.Equal(t, "grö…", prose.Clip("größe", 4))
	assert.Equal(t, "one…", prose.Clip("one two", 5))
}
