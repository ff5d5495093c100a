package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/app/server"
)

// settingsTopic is "berth help settings".
func settingsTopic() *cobra.Command {
	var text strings.Builder
	text.WriteString("The portal's settings are environment variables.\n")
	for _, topic := range server.Topics {
		fmt.Fprintf(&text, "\n%s:\n", topic.Title)
		for _, s := range topic.Settings {
			fmt.Fprintf(&text, "  %s\n      %s.\n", s.Name, s.Meaning)
			if s.Default != "" {
				fmt.Fprintf(&text, "      Default: %s.\n", s.Default)
			}
		}
	}
	return &cobra.Command{Use: "settings", Short: "The portal's settings", Long: strings.ReplaceAll(text.String(), "`", "")}
}
