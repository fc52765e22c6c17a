package contract

import (
	"bytes"
	"strconv"
	"strings"
)

// appendNumber respells a valid JSON number. It works on the text, in linear
// time, since neither the digits nor the exponent need fit any machine type.
func appendNumber(out []byte, number string) []byte {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return append(out, '0')
	}
	if negative {
		out = append(out, '-')
	}
	out = append(out, digits...)
	if power := shift(exponent, int64(len(padded)-len(digits)-len(fraction))); power != "0" {
		out = append(append(out, 'e'), power...)
	}
	return out
}

// shift adds to a decimal integer of any length, which is 0 if it is empty.
func shift(integer string, by int64) string {
	const fitsInt64 = 18 // digits
	sign := ""
	if strings.HasPrefix(integer, "-") {
		sign = "-"
	}
	magnitude := "0" + strings.TrimLeft(integer, "+-0")
	if len(magnitude) <= fitsInt64 {
		n, _ := strconv.ParseInt(sign+magnitude, 10, 64)
		return strconv.FormatInt(n+by, 10)
	}
	// No text is long enough for by to change the sign, and the leading 0 takes the last carry.
	if sign != "" {
		by = -by
	}
	digits := []byte(magnitude)
	for i := len(digits) - 1; by != 0; i-- {
		by += int64(digits[i] - '0')
		digit := (by%10 + 10) % 10
		digits[i], by = '0'+byte(digit), (by-digit)/10
	}
	return sign + string(bytes.TrimLeft(digits, "0"))
}
