package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/app/server"
	"github.com/berth-gpu/berth/internal/reference"
)

func TestExactlyTheSettingsThatAreReadAreDescribed(t *testing.T) {
	t.Parallel()
	read := map[string]bool{}
	// Some are read only when another is set.
	_, err := server.ReadSettings(func(name string) string {
		read[name] = true
		return "x"
	})
	assert.Error(t, err)
	var described []string
	for _, topic := range server.Topics {
		for _, setting := range topic.Settings {
			described = append(described, setting.Name)
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(read)), described)
}

const settingsIntro = `# Settings

The portal's settings are environment variables, which ` + "`berth help settings`" + ` lists too. A wrong one stops the start, and the message names it.
Backup, restore and verify take the same ones.

Currency, time zone and the like are in [the organisation file](../organisation.md). [The command line](berth.md) and [the agent](berth-agent.md#berth-agent-run) have their own.
`

func TestReferenceOfSettingsIsUpToDate(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	page.WriteString(settingsIntro)
	for _, topic := range server.Topics {
		fmt.Fprintf(&page, "\n## %s\n\n| Setting | Default | Meaning |\n|---|---|---|\n", topic.Title)
		for _, s := range topic.Settings {
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", s.Name, cmp.Or(s.Default, "none"), s.Meaning)
		}
		fmt.Fprintf(&page, "\n[More about this](../%s).\n", topic.Page)
	}
	reference.Hold(t, "settings.md", page.String())
}
