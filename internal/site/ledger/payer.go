package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Payer is who pays for a Unix name's use without a booking. Zero is nobody.
type Payer struct {
	ID, TeamID int64
}

// Payers says who pays for some Unix names on a day. The first answer for a name
// stands, so a later change of team moves no charge. The caller holds LockCharges.
func Payers(ctx context.Context, tx *change.Tx, day Day, unixUsers []string) (map[string]Payer, error) {
	if len(unixUsers) == 0 {
		return nil, nil
	}
	q := ledgerdb.New(tx)
	rows, err := q.DayPayers(ctx, day.PoolID, day.Date)
	if err != nil {
		return nil, fmt.Errorf("load the day's payers: %w", err)
	}
	payers := map[string]Payer{}
	for _, row := range rows {
		payers[row.UnixUser] = Payer{row.PayerID, row.TeamID}
	}
	var unseen []string
	for _, name := range unixUsers {
		if _, seen := payers[name]; !seen {
			payers[name], unseen = Payer{}, append(unseen, name)
		}
	}
	owners, err := org.Owners(ctx, tx, unseen)
	if err != nil || len(unseen) == 0 {
		return payers, err
	}
	added := make([]ledgerdb.InsertDayPayersParams, len(unseen))
	for i, name := range unseen {
		owner := owners[name]
		payers[name] = Payer{owner.ID, owner.TeamID}
		added[i] = ledgerdb.InsertDayPayersParams{PoolID: day.PoolID, Day: day.Date, UnixUser: name, PayerID: owner.ID, TeamID: owner.TeamID}
	}
	if _, err := q.InsertDayPayers(ctx, added); err != nil {
		return nil, fmt.Errorf("store the day's payers: %w", err)
	}
	return payers, nil
}

// UnixUsersOf lists the names whose use is on a line. They may have had other owners since.
func UnixUsersOf(ctx context.Context, db ledgerdb.DBTX, l Line) ([]string, error) {
	if l.PayerID == 0 {
		return []string{l.UnixUser()}, nil
	}
	var names []string
	month := cmp.Or(l.Corrects, &l.Month)
	for date := month.First(); date.Before(month.Add(1).First()); date = date.AddDate(0, 0, 1) {
		rows, err := ledgerdb.New(db).DayPayers(ctx, l.PoolID, date)
		if err != nil {
			return nil, fmt.Errorf("load the day's payers: %w", err)
		}
		for _, row := range rows {
			if row.PayerID == l.PayerID && !slices.Contains(names, row.UnixUser) {
				names = append(names, row.UnixUser)
			}
		}
	}
	return names, nil
}

// ForgetPayers has the use of some Unix names in the open months go to their present owners. It takes LockCharges.
func ForgetPayers(ctx context.Context, tx *change.Tx, unixUsers []string) error {
	if err := tx.Lock(ctx, change.LockCharges); err != nil {
		return err
	}
	return ledgerdb.New(tx).ForgetPayers(ctx, unixUsers)
}

// FindTeams gives the use of those who were in no team, in the open months, to
// the team that they have joined since. The caller holds LockCharges.
func FindTeams(ctx context.Context, tx *change.Tx) error {
	return ledgerdb.New(tx).FindTeams(ctx)
}
