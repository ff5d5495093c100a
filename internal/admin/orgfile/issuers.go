package orgfile

import (
	"context"

	"github.com/berth-gpu/berth/internal/site/auth"
)

type issuer struct {
	place       `yaml:"-"`
	Name        string `yaml:"name"`
	Kind        string `yaml:"kind"`
	URL         string `yaml:"url,omitempty"`
	Keys        string `yaml:"keys,omitempty"`
	MaxLifetime string `yaml:"max_lifetime,omitempty"`
}

func (a *applying) issuer(ctx context.Context, i issuer) error {
	outcome, err := auth.PutIssuer(ctx, a.tx, auth.IssuerInput{
		Name: i.Name, Kind: auth.IssuerKind(i.Kind), URL: i.URL, Keys: i.Keys, MaxLifetime: i.MaxLifetime,
	})
	return a.note(i.place, "issuer "+i.Name, outcome, err)
}

func (o *OrgFile) exportIssuers(ctx context.Context) (issuers []issuer, err error) {
	stored, err := auth.ListIssuers(ctx, o.db)
	for _, i := range stored {
		issuers = append(issuers, issuer{Name: i.Name, Kind: string(i.Kind), URL: i.URL, Keys: i.Keys, MaxLifetime: i.MaxLifetime})
	}
	return issuers, err
}
