// What the page is showing now. With no space, it shows them all.

export const shown = { space: undefined, reading: undefined, details: undefined, refresh() {} };

export const linkTo = (space) => `#${new URLSearchParams({ space })}`;
