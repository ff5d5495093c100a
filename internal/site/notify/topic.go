package notify

import (
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// Topic is some kinds of message, which are chosen together.
type Topic struct {
	Name, Label, About string

	kinds []string
	// mailed topics go by email until a person says otherwise.
	mailed bool
}

const kindEndingSoon = "ending_soon"

// Topics are in the order in which they are shown. The last takes every kind that no other names.
var Topics = []Topic{
	{"started", "Started", "A booking that waited has its GPUs", []string{"started", "borrowed"}, false},
	{"moved_earlier", "Moved earlier", "Its promised start has moved up", []string{"moved_up"}, false},
	{kindEndingSoon, "Ending soon", "From 15 minutes to a day ahead, by its length", []string{kindEndingSoon}, true},
	{"interruption", "Interruption", "A notice, its withdrawal, or a failed GPU", []string{"noticed", "reprieved", "interrupted", "replaced", "troubled"}, true},
	{"broken_promise", "Broken promise", "A promised time cannot be kept", []string{"promise_broken"}, true},
	{"idle", "Idle warning", "Held GPUs do no work, or were reclaimed", []string{"idle", "no_show", "reclaimed"}, true},
	{"asked", "Someone waits", "They ask whether you could release early", nil, true},
	{"booked_for", "Booked for you", "A lead has booked on your behalf", nil, true},
	{"approval", "Approval", "A request needs one, or has its answer", nil, true},
	{"budget", "Budget", "It is nearly spent, spent, or will not last", nil, true},
	{"statement", "Statement ready", "A draft, a closed month, or a dispute", []string{"dispute", "dispute_answered"}, true},
	{"expiry", "Expiry", "A token or service account ends soon, or was handed to you", nil, true},
	{"elastic", "Elastic pools", "Nodes are wanted, or may go. Only to the organisation’s channels", nil, false},
	{"service_level", "Service level", "A target is missed, or met again; for admins", nil, true},
	{"general", "Everything else", "Ends, findings and digests", nil, false},
}

// TopicOf names the topic of a kind: the one that lists it, or whose name it begins with.
func TopicOf(kind string) string {
	for _, t := range Topics {
		if slices.Contains(t.kinds, kind) || strings.HasPrefix(kind, t.Name) {
			return t.Name
		}
	}
	return Topics[len(Topics)-1].Name
}

func topicNames(keep func(Topic) bool) []string {
	names := []string{}
	for _, t := range Topics {
		if keep(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

var (
	allTopics   = topicNames(func(Topic) bool { return true })
	usualTopics = topicNames(func(t Topic) bool { return t.mailed })
)

// checkTopics puts names in the order of Topics, once each.
func checkTopics(names []string) ([]string, error) {
	for _, name := range names {
		if !slices.Contains(allTopics, name) {
			return nil, problem.Field("topics", "there is no topic %.40q; there are %s", name, strings.Join(allTopics, ", "))
		}
	}
	return topicNames(func(t Topic) bool { return slices.Contains(names, t.Name) }), nil
}
