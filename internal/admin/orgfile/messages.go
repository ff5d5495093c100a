package orgfile

import (
	"cmp"
	"context"

	"github.com/berth-gpu/berth/internal/site/notify"
)

type messages struct {
	place    `yaml:"-"`
	Hosts    *[]string `yaml:"hosts,omitempty,flow"`
	Channels []channel `yaml:"channels,omitempty"`
}

type channel struct {
	place `yaml:"-"`
	Name  string `yaml:"name"`
	Team  string `yaml:"team,omitempty"`
	Kind  string `yaml:"kind"`
	// Address is a secret, and so is read but never exported.
	Address string    `yaml:"address,omitempty"`
	Topics  *[]string `yaml:"topics,omitempty,flow"`
}

func (a *applying) messages(ctx context.Context, m *messages) error {
	if m == nil {
		return nil
	}
	if m.Hosts != nil {
		outcome, err := notify.PutHosts(ctx, a.tx, *m.Hosts)
		if err := a.note(m.place, "list of webhook hosts", outcome, err); err != nil {
			return err
		}
	}
	return each(ctx, m.Channels, a.channel)()
}

func (a *applying) channel(ctx context.Context, c channel) error {
	outcome, err := notify.PutShared(ctx, a.tx, notify.ChannelInput{
		Team: c.Team, Name: c.Name, Kind: notify.ChannelKind(c.Kind), Address: c.Address, Topics: c.Topics,
	})
	return a.note(c.place, "channel "+c.Name+" of "+cmp.Or(c.Team, "the organisation"), outcome, err)
}

func (o *OrgFile) exportMessages(ctx context.Context) (m *messages, err error) {
	hosts, err := notify.ListHosts(ctx, o.db)
	if err != nil {
		return nil, err
	}
	shared, err := notify.ListShared(ctx, o.db)
	if err != nil {
		return nil, err
	}
	var channels []channel
	for _, c := range shared {
		if !c.Personal {
			channels = append(channels, channel{Name: c.Name, Team: c.Team, Kind: string(c.Kind), Topics: &c.Topics})
		}
	}
	if len(hosts)+len(channels) > 0 {
		m = &messages{Hosts: new([]string(hosts)), Channels: channels}
	}
	return m, nil
}
