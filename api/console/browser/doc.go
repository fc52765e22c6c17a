// Package browser tests the console in headless Chromium. It is a module of its own, so that nothing else needs chromedp.
package browser
