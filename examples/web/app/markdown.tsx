import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';

function Link({ href, children }: { href?: string; children?: ReactNode }) {
  if (!/^https?:\/\//i.test(href ?? '')) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: Link,
  // Loading an image would send its address, and whatever the agent put in that, to a stranger.
  img: ({ src, alt }) => <Link href={String(src)}>Image: {alt}</Link>,
};

/** An answer is untrusted. Its HTML is shown as text, which is what react-markdown does unless told otherwise. */
export const Markdown = memo(({ text }: { text: string }) => (
  <div className="markdown">
    <ReactMarkdown remarkPlugins={[remarkGfm]} components={components}>
      {text}
    </ReactMarkdown>
  </div>
));
