package replay

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxNodeGPUs is the most that the planner treats as one node.
const maxNodeGPUs = 64

var nodesPattern = regexp.MustCompile(`^\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*$`)

// ParseNodes reads "99x8" or "10x8,4x4", and gives each node's number of GPUs.
func ParseNodes(text string) ([]int, error) {
	var nodes []int
	left := MaxGPUs
	for group := range strings.SplitSeq(text, ",") {
		parts := nodesPattern.FindStringSubmatch(group)
		if parts == nil {
			return nil, fmt.Errorf("%.40q is not nodes times GPUs: write it like 99x8, or 10x8,4x4", group)
		}
		count, _ := strconv.Atoi(parts[1])
		size, _ := strconv.Atoi(parts[2])
		switch {
		case count == 0:
			return nil, fmt.Errorf("%.40q has no nodes", group)
		case size == 0 || size > maxNodeGPUs:
			return nil, fmt.Errorf("%.40q has nodes of %d GPUs, and a node can have 1 to %d", group, size, maxNodeGPUs)
		case count > left/size:
			return nil, fmt.Errorf("the nodes have more than %d GPUs in all", MaxGPUs)
		}
		left -= count * size
		nodes = append(nodes, slices.Repeat([]int{size}, count)...)
	}
	return nodes, nil
}
