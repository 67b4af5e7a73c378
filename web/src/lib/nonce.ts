/** What the content security policy asks of a style sheet that is written at run time. */
export const styleNonce = document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
