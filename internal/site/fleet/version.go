package fleet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var versionPattern = regexp.MustCompile(`^(\d{1,3})(?:\.(\d{1,2}))?(?:\.\d+)?$`)

// VersionNumber turns a CUDA version or a compute capability, such as 12.4, into the number
// that is stored and compared, so that 12.10 is after 12.9. It is zero if text is no version.
func VersionNumber(text string) int {
	match := versionPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return 1000*major + 10*minor
}

// VersionText undoes VersionNumber. It is empty for zero.
func VersionText(number int) string {
	if number == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%d", number/1000, number%1000/10)
}
