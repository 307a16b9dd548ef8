// Package plain reads the spellings that fill most files, straight from the
// input and without first looking for the value's end.
//
// What it accepts, the general parsers read as the same value. It declines all
// else, and whatever lies near the end of the text, by returning a length of 0.
package plain

import (
	"encoding/binary"
	"math/bits"
)

// reach is how many bytes the readers may look at.
const reach = 32

// maxDigits is as many as a double holds exactly.
const maxDigits = 15

// PowersOfTen are exact as doubles too.
var PowersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Ends is the set of bytes that may follow a value.
type Ends [256]bool

// digits reads up to eight digits from the start of text, without a branch.
func digits(text []byte) (n int64, count int) {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64(text) ^ ones*'0'
	count = bits.TrailingZeros64((w+ones*0x76|w)&(ones*0x80)) / 8
	w <<= uint(64 - 8*count)
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32), count
}

// Number reads n / 10^scale, which has whole digits before the point. It
// declines an exponent, a leading zero, -0 and more than 15 digits.
func Number(text []byte, ends *Ends) (n int64, whole, scale, length int) {
	if len(text) < reach {
		return 0, 0, 0, 0
	}
	if text[0] == '-' {
		length = 1
	}
	if n, whole = digits(text[length:]); whole == 8 {
		low, count := digits(text[length+8:])
		n, whole = n*PowersOfTen[count]+low, 8+count
	}
	if whole == 0 || text[length] == '0' && whole > 1 {
		return 0, 0, 0, 0
	}
	if length += whole; text[length] == '.' {
		var fraction int64
		if fraction, scale = digits(text[length+1:]); scale == 0 {
			return 0, 0, 0, 0
		}
		n, length = n*PowersOfTen[scale]+fraction, length+1+scale
	}
	if !ends[text[length]] || whole+scale > maxDigits || text[0] == '-' && n == 0 {
		return 0, 0, 0, 0
	}
	if text[0] == '-' {
		n = -n
	}
	return n, whole, scale, length
}

// daysBefore counts the days of a common year before each month, and in all.
var daysBefore = [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// Timestamp reads an ISO 8601 time, perhaps with a Z, as microseconds since
// 1970. It takes 1901 to 2099, when every fourth year is a leap year, and
// declines 29 February.
func Timestamp(t []byte, ends *Ends) (micros int64, length int) {
	if len(t) < reach || t[4] != '-' || t[7] != '-' || t[10] != 'T' && t[10] != ' ' || t[13] != ':' || t[16] != ':' {
		return 0, 0
	}
	year, month, day := pair(t[0], t[1])*100+pair(t[2], t[3]), pair(t[5], t[6]), pair(t[8], t[9])
	hour, minute, second := pair(t[11], t[12]), pair(t[14], t[15]), pair(t[17], t[18])
	if year < 1901 || year > 2099 || month < 1 || month > 12 || day < 1 || day > daysBefore[month]-daysBefore[month-1] ||
		hour > 23 || minute > 59 || second > 59 {
		return 0, 0
	}
	const daysFrom1901To1970 = 25202
	days := (year-1901)*1461/4 + daysBefore[month-1] + day - 1 - daysFrom1901To1970
	if year%4 == 0 && month > 2 {
		days++
	}
	micros, length = (((days*24+hour)*60+minute)*60+second)*1e6, len("2006-01-02T15:04:05")
	if t[length] == '.' {
		fraction, scale := digits(t[length+1:])
		if scale == 0 || scale > 6 {
			return 0, 0
		}
		micros, length = micros+fraction*PowersOfTen[6-scale], length+1+scale
	}
	if t[length] == 'Z' {
		length++
	}
	if !ends[t[length]] {
		return 0, 0
	}
	return micros, length
}

// pair reads two digits. Anything else is too large for any part of a time.
func pair(tens, units byte) int64 {
	if tens-'0' > 9 || units-'0' > 9 {
		return 10000
	}
	return int64((tens-'0')*10 + units - '0')
}
