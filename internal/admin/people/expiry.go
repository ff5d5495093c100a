package people

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

const tokensPath = "/preferences/tokens"

// WarnOfExpiries tells owners, once, of each token and service account that ends soon.
func (p *People) WarnOfExpiries(ctx context.Context, actor access.Actor) error {
	return p.db.Do(ctx, actor, "expiry.warn", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		expiries, err := auth.ClaimExpiries(ctx, tx)
		for i := 0; i < len(expiries) && err == nil; i++ {
			err = warn(ctx, tx, expiries[i])
		}
		return err
	})
}

func warn(ctx context.Context, tx *change.Tx, e auth.Expiry) error {
	if e.OwnerID == 0 {
		settings, err := org.LoadSettings(ctx, tx)
		if err != nil {
			return err
		}
		return notify.SendToAdmins(ctx, tx, warning(tx, e, schedule.Moment(e.At, tx.Now(), settings.Zone)))
	}
	owner, err := org.ActorOf(ctx, tx, e.OwnerID)
	if err != nil {
		return err
	}
	return notify.Send(ctx, tx, owner.ID, warning(tx, e, schedule.Moment(e.At, tx.Now(), owner.Zone)))
}

func warning(tx *change.Tx, e auth.Expiry, when string) notify.Message {
	m := notify.Message{At: tx.Now(), Kind: "expiry_" + string(e.Kind), Link: tokensPath, StaleAt: &e.At}
	switch e.Kind {
	case auth.TokenExpires:
		m.Title, m.Body = "Your token “"+e.Name+"” expires soon", "It works until "+when+". Make another if you still need one."
	case auth.TokensLapse:
		m.Title, m.Body = "Your tokens lapse soon", "They work until "+when+". Sign in to the portal, and they go on working."
	case auth.AccountExpires:
		m.Title, m.Body = "The service account "+e.Name+" expires soon", "It works until "+when+". A lead of "+e.Team+" can extend it."
		m.Link = auth.AccountPath(e.Team, e.ID)
	}
	return m
}
