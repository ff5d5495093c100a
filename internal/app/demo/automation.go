package demo

import (
	"context"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

// automate has Leo make a service account for a simulated CI, which books tomorrow's run.
func (c *crowd) automate(ctx context.Context) error {
	f := c.portal.Features
	leo, err := org.ActorOf(ctx, c.portal.DB, c.ids["leo"])
	if err != nil {
		return err
	}
	account, err := f.Auth.CreateServiceAccount(ctx, leo, auth.ServiceAccountInput{Name: "nightly-ci", Team: "vision", TermsInput: auth.TermsInput{
		Scope: string(access.Book), ExpiresIn: "180d", Pools: &[]string{"a100", "l40s"},
		MaxGPUs: new(4), MaxGPUHoursPerDay: new(24), MaxRequestsPerMinute: new(600),
	}})
	if err != nil {
		return err
	}
	// No repository has the id 0, so no real workflow can act as this account.
	trust := auth.Trust{Issuer: "github", Claims: map[string]string{"repository_id": "0", "ref": "refs/heads/main"}}
	if _, err := f.Auth.AddTrust(ctx, leo, account.ID, trust); err != nil {
		return err
	}
	if _, err := f.Auth.FromBearer(ctx, account.Token); err != nil {
		return err
	}
	c.ids[account.Name] = account.ID
	return c.book(ctx, wish{who: account.Name, hoursAhead: 18, Input: booking.Input{
		Pool: "l40s", GPUs: 2, Duration: "2h", Name: "nightly regression", Workload: booking.Evaluation,
	}})
}
