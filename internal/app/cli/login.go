package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// loginPatience outlasts a code, so that it ends only a login whose portal has gone.
const loginPatience = 11 * time.Minute

func loginCommand(env Env) *cobra.Command {
	var name string
	var poll time.Duration
	cmd := &cobra.Command{
		Use:   "login [URL]",
		Short: "Log this terminal in, by approving it in a browser",
		Long: `Show a code, and wait until you have entered it in the portal, in a browser on
any machine. The token and the URL are kept in ~/.config/berth/login.json, which
only you can read. BERTH_URL and BERTH_TOKEN, where set, count in their place.`,
		Example:           "  berth login https://berth.example.org\n  berth login --name 'lab laptop'",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&name, "name", "", "what the portal calls this terminal's token (default user@host)")
	pollFlag(cmd, &poll)
	return withOutput(cmd, env, func(ctx context.Context, out output, args []string) error {
		if env.credentialsPath() == "" {
			return errors.New("neither HOME nor XDG_CONFIG_HOME is set, so there is nowhere to keep a token")
		}
		old, _ := env.saved() // One that cannot be read is replaced.
		url := strings.TrimRight(cmp.Or(strings.Join(args, ""), env.Getenv("BERTH_URL"), old.URL), "/")
		trust, err := env.trust()
		if err != nil {
			return err
		}
		stranger, err := client.New(url, "", trust)
		if err != nil {
			return exitf(exitUsage, "name the portal, as in 'berth login URL': %w", err)
		}
		name = cmp.Or(name, strings.Trim(env.Getenv("USER")+"@"+hostname(), "@"))
		token, err := awaitApproval(ctx, env, stranger, name, poll)
		if err != nil {
			return err
		}
		return keepLogin(ctx, out, old, credentials{URL: url, Token: token.Token, TokenID: token.ID})
	})
}

func awaitApproval(ctx context.Context, env Env, portal *client.Client, name string, poll time.Duration) (*wire.PersonalToken, error) {
	login, err := portal.BeginLogin(ctx, name)
	if err != nil {
		return nil, err
	}
	say(env.Stderr, "Open %s in a browser, and enter the code %s", login.URL, login.Code)
	say(env.Stderr, "Waiting for your approval. Ctrl-C gives up.")
	for deadline := time.Now().Add(loginPatience); ; {
		if err := pause(ctx, poll); err != nil {
			return nil, err
		}
		token, err := portal.CollectToken(ctx, login.Secret)
		if token != nil || err != nil && (!client.Away(err) || time.Now().After(deadline)) {
			return token, err
		}
	}
}

func keepLogin(ctx context.Context, out output, old, fresh credentials) error {
	if err := out.save(fresh); err != nil {
		return errors.Join(fmt.Errorf("cannot keep the token: %w", err), out.revoke(ctx, fresh))
	}
	// The old token stays valid, since a berth run may be using it.
	if old.Token != "" {
		say(out.Stderr, "Your earlier token works until you revoke it at %s/preferences/tokens", old.URL)
	}
	if url := strings.TrimRight(out.Getenv("BERTH_URL"), "/"); out.Getenv("BERTH_TOKEN") != "" || url != "" && url != fresh.URL {
		say(out.Stderr, "BERTH_TOKEN or BERTH_URL is set, and counts in place of this login.")
	}
	portal, err := out.connect(fresh)
	if err != nil {
		return err
	}
	me, err := portal.Me(ctx)
	if err != nil {
		return err
	}
	return out.line(me, "Logged in to %s as %s.", fresh.URL, me.Name)
}

// revoke takes a token that the portal no longer accepts as revoked.
func (env Env) revoke(ctx context.Context, c credentials) error {
	portal, err := env.connect(c)
	if err != nil {
		return err
	}
	err = portal.RevokeToken(ctx, c.TokenID)
	if p, ok := errors.AsType[*wire.Problem](err); ok && p.Status == http.StatusUnauthorized {
		return nil
	}
	return err
}

func logoutCommand(env Env) *cobra.Command {
	return withOutput(&cobra.Command{
		Use:               "logout",
		Short:             "Revoke this terminal's token, and forget it",
		Long:              "Revoke this terminal's token, and forget it. If the portal cannot be reached, the\ntoken is forgotten all the same, and you revoke it in the browser.",
		Example:           "  berth logout",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, env, func(ctx context.Context, out output, _ []string) error {
		saved, err := env.saved()
		if err != nil {
			return err
		}
		answer := struct {
			Revoked bool `json:"revoked"`
		}{saved.Token != ""}
		if !answer.Revoked {
			return out.line(answer, "You are not logged in.")
		}
		unrevoked := env.revoke(ctx, saved)
		// The URL stays, for the next login.
		if err := env.save(credentials{URL: saved.URL}); err != nil {
			return err
		}
		if unrevoked != nil {
			return fmt.Errorf("the token is forgotten here, but works until you revoke it at %s/preferences/tokens: %w", saved.URL, unrevoked)
		}
		return out.line(answer, "Logged out of %s.", saved.URL)
	})
}
