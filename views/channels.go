package views

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views/ui"
)

// TopicsOf, followed by a channel's id, is the field that has its topics.
const TopicsOf = "topics:"

// ChannelsPage answers "what comes where, and does it arrive?".
type ChannelsPage struct {
	Path      string
	Channels  []notify.Channel
	Hosts     notify.Hosts
	Teams     []org.Team
	SendsMail bool
	// Signed has just got its secret.
	Signed *notify.Channel
	// Form has the problem of an action that has no fields.
	Form, AddForm, AddressForm, HostsForm ui.Form
}

var moneyTopics = []string{"budget", "statement"}

var channelKinds = map[notify.ChannelKind]string{
	notify.ToInbox: "Inbox", notify.ToEmail: "Email", notify.ToSlack: "Slack-style webhook", notify.ToWebhook: "Signed JSON webhook",
}

func channelKindOptions(kinds ...notify.ChannelKind) (options []ui.Option) {
	for _, kind := range kinds {
		options = append(options, ui.Option{Value: string(kind), Label: channelKinds[kind]})
	}
	return options
}

func (p ChannelsPage) those(keep func(notify.Channel) bool) []notify.Channel {
	return slices.DeleteFunc(slices.Clone(p.Channels), func(c notify.Channel) bool { return !keep(c) })
}

// kept are the channels that can be changed on this page.
func (p ChannelsPage) kept() []notify.Channel {
	return p.those(func(c notify.Channel) bool { return c.Personal == (p.Path == notify.MessagesPath) })
}

func (p ChannelsPage) addressable() (options []ui.Option) {
	for _, c := range p.kept() {
		if !c.BuiltIn() {
			options = append(options, ui.Option{Value: strconv.FormatInt(c.ID, 10), Label: channelLabel(c)})
		}
	}
	return options
}

func (p ChannelsPage) action(c notify.Channel, verb string) string {
	return fmt.Sprintf("%s/%d/%s", p.Path, c.ID, verb)
}

func (p ChannelsPage) hostsForm() ui.Form {
	if p.HostsForm.Problem != nil {
		return p.HostsForm
	}
	return ui.Form{Values: url.Values{"hosts": {strings.Join(p.Hosts, ", ")}}}
}

// obstacle is why a channel can get nothing, if there is a reason.
func (p ChannelsPage) obstacle(c notify.Channel) string {
	switch {
	case c.Kind == notify.ToEmail && !p.SendsMail:
		return "No mail server"
	case c.Where == "":
		return "No address"
	}
	return ""
}

func (p ChannelsPage) health(c notify.Channel) (ui.Mark, string) {
	switch {
	case p.obstacle(c) != "":
		return ui.MarkPaused, p.obstacle(c)
	case c.Retrying:
		return ui.MarkWaiting, "Trying again"
	case c.Failure != "":
		return ui.MarkFailed, "Failed"
	case c.TriedAt == nil:
		return ui.MarkOpen, "Nothing sent yet"
	default:
		return ui.MarkWorking, "Delivered"
	}
}

func channelLabel(c notify.Channel) string {
	if c.Team != "" {
		return c.Name + " (" + c.Team + ")"
	}
	return c.Name
}

func channelOwner(c notify.Channel) string { return cmp.Or(c.Person, c.Team, "Organisation") }
