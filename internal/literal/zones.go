package literal

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// javaZones are the abbreviations that Java, and so Spark, gives a meaning.
var javaZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare", "CNT": "America/St_Johns",
	"CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "EST": "Etc/GMT+5", //nolint:misspell // ECT is a zone
	"HST": "Etc/GMT+10", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia",
	"MST": "Etc/GMT+7", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix",
	"PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh", "UT": "UTC",
}

var (
	zoneNameForm = regexp.MustCompile(`^[A-Z][\w+-]{1,20}(/[A-Z][\w+-]{1,30}){0,2}$`)
	// loadedZones saves reading a file for every value. It is bounded by the zones that exist.
	loadedZones sync.Map
)

func namedZone(name string) (*time.Location, bool) {
	if full, ok := javaZones[name]; ok {
		name = full
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location), true
	}
	if name == "Local" || !zoneNameForm.MatchString(name) {
		return nil, false
	}
	zone, err := time.LoadLocation(strings.Clone(name))
	if err == nil {
		loadedZones.Store(zone.String(), zone)
	}
	return zone, err == nil
}
