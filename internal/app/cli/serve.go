package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/app/demo"
	"github.com/berth-gpu/berth/internal/app/server"
)

func serveCommand(env Env) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the portal and its workers",
		Long: `Run the portal and its workers, after migrating the database.

Settings come from the environment:

  BERTH_LISTEN              address; default 127.0.0.1:8080
  BERTH_URL                 the portal's public URL
  BERTH_TLS_CERT            with BERTH_TLS_KEY: PEM files, to speak TLS
  BERTH_DATABASE_URL        Postgres; without it, an embedded server under BERTH_DATA_DIR
  BERTH_OIDC_ISSUER         with BERTH_OIDC_CLIENT_ID and BERTH_OIDC_CLIENT_SECRET: sign-in
  BERTH_ADMIN_GROUPS        with BERTH_ADMIN_EMAILS: who is an admin
  BERTH_BOOTSTRAP_TOKEN     an admin's bearer token, of 32 characters or more

"berth help settings" has them all.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := server.ReadSettings(env.Getenv)
			if err != nil {
				return err
			}
			return server.Run(cmd.Context(), settings, server.Options{Version: env.Version, Log: env.Stderr})
		},
	}
}

func demoCommand(env Env) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Try Berth on this machine, with a simulated fleet",
		Long: `Run the whole product on loopback: the portal, an embedded Postgres, an
identity provider with four people to sign in as, and about 100 simulated GPUs.

The demo keeps its data apart from that of "berth serve", and ignores
BERTH_DATABASE_URL and the sign-in settings.`,
		Example: "  BERTH_LISTEN=127.0.0.1:9000 berth demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := server.ReadSettings(env.Getenv)
			if err != nil {
				return err
			}
			return demo.Run(cmd.Context(), settings, server.Options{Version: env.Version, Log: env.Stderr}, env.Stdout)
		},
	}
}
