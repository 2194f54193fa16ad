// bundle.js is made of this by: esbuild src/cart.ts --bundle --minify --sourcemap --sources-content=false --platform=node --outfile=bundle.js
import {digest} from './digest';

interface Item {
    cents: number;
}

function totalPrice(items: Item[]): number {
    let total = 0;
    for (let i = 0; i < 2000000; i++) total = (total * 31 + items[i & 1].cents) | 0; // mark: total
    return total;
}

setInterval(() => console.log(digest(totalPrice([{cents: 1}, {cents: 2}]))), 1);
