package orgfile

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// SetBilling sets the currency and the date from which billing starts, as a file's
// settings would. Without a date all use is billed. Time already charged is corrected.
func (o *OrgFile) SetBilling(ctx context.Context, actor access.Actor, currency, from string) error {
	return o.db.Do(ctx, actor, "settings.update", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if err := (&applying{tx: tx}).checkCurrency(ctx, &currency); err != nil {
			return err
		}
		changed, err := org.PutSettings(ctx, tx, org.SettingsInput{Currency: &currency, BillingFrom: &from})
		if err != nil || !changed {
			return err
		}
		return ledger.MarkCharged(ctx, tx, 0)
	})
}
