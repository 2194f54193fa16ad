function r(e){for(let t=0;t<1e6;t++)e=e*33^t;return e}function o(e){let t=0;for(let n=0;n<2e6;n++)t=t*31+e[n&1].cents|0;return t}setInterval(()=>console.log(r(o([{cents:1},{cents:2}]))),1);
//# sourceMappingURL=bundle.js.map
