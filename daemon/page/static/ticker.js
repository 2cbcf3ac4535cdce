// A timer that keeps its pace while the page is hidden.

onmessage = ({ data: ms }) => setInterval(() => postMessage(0), ms);
