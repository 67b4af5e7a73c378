package arrowjson

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// AppendString appends s as a JSON string.
func AppendString(buf []byte, s string) []byte {
	var high byte
	for i := range len(s) {
		if s[i] < ' ' || s[i] == '"' || s[i] == '\\' {
			return appendEscaped(buf, s)
		}
		high |= s[i]
	}
	if high >= utf8.RuneSelf && !utf8.ValidString(s) {
		return appendEscaped(buf, s)
	}
	return append(append(append(buf, '"'), s...), '"')
}

func appendEscaped(buf []byte, s string) []byte {
	escaped, _ := json.Marshal(s) // A string cannot fail.
	return append(buf, escaped...)
}

// appendFloat always writes a point or an exponent, so that a reader with
// separate integers does not take a large double for an exact one.
func appendFloat(buf []byte, f float64, bits int) []byte {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(buf, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(buf, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(buf, `"-Infinity"`...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e16):
		return strconv.AppendFloat(buf, f, 'e', -1, bits)
	}
	start := len(buf)
	buf = strconv.AppendFloat(buf, f, 'f', -1, bits)
	if bytes.IndexByte(buf[start:], '.') < 0 {
		buf = append(buf, ".0"...)
	}
	return buf
}

func appendDecimal(buf []byte, unscaled decimal128.Num, scale int) []byte {
	start := len(buf)
	if small := int64(unscaled.LowBits()); small>>63 == unscaled.HighBits() {
		buf = strconv.AppendInt(buf, small, 10)
	} else {
		value := decimal128.FromU64(unscaled.LowBits()).BigInt()
		high := decimal128.FromI64(unscaled.HighBits()).BigInt()
		buf = value.Add(value, high.Lsh(high, 64)).Append(buf, 10)
	}
	if scale == 0 {
		return buf
	}
	if buf[start] == '-' {
		start++
	}
	for len(buf)-start <= scale {
		buf = slices.Insert(buf, start, '0')
	}
	return slices.Insert(buf, len(buf)-scale, '.')
}

const secondsPerDay = 24 * 60 * 60

// appendInfinity handles the extremes that DuckDB uses for endless times.
func appendInfinity(buf []byte, value int64) []byte {
	if value < 0 {
		buf = append(buf, '-')
	}
	return append(buf, "infinity"...)
}

func appendDate(buf []byte, days arrow.Date32) []byte {
	if days == math.MaxInt32 || days == -math.MaxInt32 {
		return appendInfinity(buf, int64(days))
	}
	return appendDay(buf, time.Unix(int64(days)*secondsPerDay, 0).UTC())
}

// appendDay gives a year outside 0000 to 9999 a sign, as ISO 8601 asks.
func appendDay(buf []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 {
		buf, year = append(buf, '-'), -year
	} else if year > 9999 {
		buf = append(buf, '+')
	}
	if year > 9999 {
		buf = strconv.AppendInt(buf, int64(year/10000), 10)
	}
	buf = appendPair(appendPair(buf, year/100%100), year%100)
	return appendPair(append(appendPair(append(buf, '-'), int(month)), '-'), day)
}

func appendPair(buf []byte, n int) []byte { return append(buf, byte('0'+n/10), byte('0'+n%10)) }

// appendClock writes a time of day, which may be 24:00:00.
func appendClock(buf []byte, nanos int64) []byte {
	seconds := int(nanos / 1e9)
	buf = append(appendPair(buf, seconds/3600), ':')
	buf = append(appendPair(buf, seconds/60%60), ':')
	buf = appendPair(buf, seconds%60)
	if nanos%1e9 == 0 {
		return buf
	}
	// The leading 1 keeps the fraction's zeros, and then becomes the point.
	point := len(buf)
	buf = strconv.AppendInt(buf, 1e9+nanos%1e9, 10)
	buf[point] = '.'
	return bytes.TrimRight(buf, "0")
}

func appendTimestamp(buf []byte, value arrow.Timestamp, t *arrow.TimestampType) []byte {
	if value == math.MaxInt64 || value == -math.MaxInt64 {
		return appendInfinity(buf, int64(value))
	}
	instant := value.ToTime(t.Unit)
	seconds := (instant.Unix()%secondsPerDay + secondsPerDay) % secondsPerDay
	buf = appendClock(append(appendDay(buf, instant), 'T'), seconds*1e9+int64(instant.Nanosecond()))
	if t.TimeZone != "" {
		buf = append(buf, 'Z')
	}
	return buf
}

// Text returns an encoded string's text, and any other value as it is.
func Text(value []byte) string {
	if len(value) == 0 || value[0] != '"' {
		return string(value)
	} else if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text) // It is valid JSON.
	return text
}
