import { render } from 'preact';
import { App } from './app';
import { connect } from './store';
import './styles/index.css';

const root = document.getElementById('root');
if (root) render(<App />, root);
connect();
